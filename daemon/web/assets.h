#pragma once

#include "lib/util/asset.h"

/* The page may load its own files and ask its own daemon, and nothing else. */
#define WEB_CONTENT_SECURITY_POLICY                                                                 \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " \
    "frame-src 'self'; "                                                                            \
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

extern const Asset web_assets[];
