common_lib = static_library('common', files('error.c'), include_directories: top_include, dependencies: [json_c, libm])
common = declare_dependency(link_with: common_lib, include_directories: top_include, dependencies: [json_c, libm])
