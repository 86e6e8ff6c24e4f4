#compdef pmusys
# Zsh completion for pmusys. Commands, options, syscalls and events all come from the program itself.

# _pmusys_names KIND...: completes what follows the last comma.
_pmusys_names() {
    local kind
    local -a names rows expl
    for kind; do
        rows=(${(f)"$(_call_program $kind $program list $kind -x, 2>/dev/null)"})
        names+=(${${rows[2,-1]}%%,*})
    done
    compset -P '*,'
    _wanted $1 expl $1 compadd -a names
}

_pmusys_cgroups() {
    local root=$(findmnt -n -f -t cgroup2 -o TARGET)
    compset -P '*,'
    compset -P /
    _path_files -/ -W $root
}

_pmusys_containers() {
    local -a rows=(${(f)"$(_call_program containers $program query --by container -x, 2>/dev/null)"})
    compset -P '*,'
    compadd -- ${${rows[2,-1]}%%,*}
}

_pmusys_units() {
    local -a units=(${(f)"$(systemctl list-units --plain --no-legend --type=service,scope,slice 2>/dev/null)"})
    compset -P '*,'
    compadd -- ${units%% *}
}

_pmusys() {
    local program=$words[1] command=$words[2] line name text value
    local -a verbs specs match mbegin mend

    if ((CURRENT == 2)) || [[ $command == help ]]; then
        for line in ${(f)"$(_call_program commands $program --help)"}; do
            [[ $line == (#b)'  '([a-z]##)' '##(*) ]] && verbs+=("$match[1]:$match[2]")
        done
        _describe command verbs
        return
    fi

    local dashes=$words[(i)--]
    if ((dashes < CURRENT)) && [[ $command == (stat|trace|compare) ]]; then
        [[ $command == compare ]] && (($words[(i):::] < CURRENT)) && dashes=$words[(i):::]
        shift $dashes words
        ((CURRENT -= dashes))
        _normal
        return
    fi

    local -A actions=(
        event '{_pmusys_names events}'
        exclude '{_pmusys_names syscalls classes}'
        by '_values -s , key syscall thread process comm cgroup container cpu result op fdtype'
        measure '(all auto none)'
        versus '(previous boot)'
        sort '{compadd calls errors syscall bytes; _pmusys_names events}'
        pid '_sequence _pids'
        comm _process_names
        cgroup _pmusys_cgroups
        container _pmusys_containers
        unit _pmusys_units
        stack-event '{compadd blocked-time; _pmusys_names events}'
        flamegraph _files
        pprof _files
        output _files
        socket _files
    )

    # A line of the help is " -e, --event EVENTS  what it does"; a flag has no word right after its name.
    for line in ${(f)"$(_call_program options $program help ${(q)command} 2>/dev/null)"}; do
        [[ $line == (#b)' '(-?,|'   ')' --'([a-z-]##)' '([^ ]#)' '##(*) ]] || continue
        local letter=${match[1]//[, ]/}
        name=$match[2] value=$match[3] text=$match[4]
        text="[${text//(#m)[][:]/\\$MATCH}]${value:+:$value:${actions[$name]:- }}"
        specs+=("*--$name${value:+=}$text")
        [[ -z $letter ]] || specs+=("*$letter${value:++}$text")
    done

    case $command in
    query | stat | compare | top | trace | watch) specs+=('*:syscall:{_pmusys_names syscalls classes}') ;;
    list) specs+=('1:kind:(events syscalls classes programs)') ;;
    diff) specs+=('*:report:_files -g "*.json(-.)"') ;;
    esac

    shift words
    ((CURRENT--))
    _arguments -s $specs
}

_pmusys "$@"
