# Bash completion for pmusys. Commands, options, syscalls and events all come from the program itself.

# _pmusys_names PROGRAM KIND...
_pmusys_names() {
    local kind
    for kind in "${@:2}"; do
        "$1" list "$kind" -x, 2>/dev/null | tail -n +2 | cut -d, -f1
    done
}

# Offers the words on standard input for what follows the last comma. They are never expanded, as compgen -W
# would, since a process or a cgroup can be named anything.
_pmusys_offer() {
    local word last=${cur##*,}
    while read -r word; do
        if [[ $word == "$last"* ]]; then
            printf -v word %q "$word"
            COMPREPLY+=("${cur%"$last"}$word")
        fi
    done
}

_pmusys_cgroups() {
    local root
    root=$(findmnt -n -f -t cgroup2 -o TARGET) && find "$root" -mindepth 1 -type d -printf '/%P\n'
}

# _pmusys_values PROGRAM OPTION
_pmusys_values() {
    case $2 in
    -e | --event) _pmusys_names "$1" events ;;
    --stack-event)
        echo blocked-time
        _pmusys_names "$1" events
        ;;
    --exclude) _pmusys_names "$1" syscalls classes ;;
    --by) printf '%s\n' syscall thread process comm cgroup container cpu result op fdtype ;;
    --versus) printf '%s\n' previous boot ;;
    --measure) printf '%s\n' all auto none ;;
    --sort)
        printf '%s\n' calls errors syscall bytes
        _pmusys_names "$1" events
        ;;
    -p | --pid) ps -eo pid= ;;
    -t | --tid) ps -eLo tid= ;;
    --comm) ps -eo comm= ;;
    -G | --cgroup) _pmusys_cgroups ;;
    --container) "$1" query --by container -x, | tail -n +2 | cut -d, -f1 ;;
    --unit) systemctl list-units --plain --no-legend --type=service,scope,slice | cut -d' ' -f1 ;;
    esac 2>/dev/null
}

_pmusys() {
    # shellcheck disable=SC2034 # _init_completion sets them all.
    local cur prev words cword split i help
    _init_completion -s || return
    local program=$1 command=${words[1]}
    __expand_tilde_by_ref program

    if ((cword == 1)) || [[ $command == help ]]; then
        _pmusys_offer < <("$program" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p'; printf '%s\n' --help --version)
        return
    fi

    for ((i = 2; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- && $command == @(stat|trace|compare) ]]; then
            local first=$((i + 1))
            for (( ; i < COMP_CWORD; i++)); do
                [[ $command == compare && ${COMP_WORDS[i]} == ::: ]] && first=$((i + 1))
            done
            _command_offset "$first"
            return
        fi
    done

    help=$("$program" help "$command" 2>/dev/null) || return
    # A line of the help is " -e, --event EVENTS  what it does"; a flag has no word right after its name.
    local with_value
    with_value=$(sed -n 's/^ \(\(-.\),\|   \) \(--[a-z-]*\) [^ ].*/ \2 \3 /p' <<<"$help")

    if [[ $prev == @(-o|--output|--socket|--flamegraph|--pprof) ]]; then
        _filedir
    elif [[ $with_value == *" $prev "* ]]; then
        _pmusys_offer < <(_pmusys_values "$program" "$prev")
    elif [[ $cur == -* ]]; then
        _pmusys_offer < <(sed -n 's/^ \(-.,\|   \) \(--[a-z-]*\) .*/\2/p' <<<"$help")
    else
        case $command in
        query | stat | compare | top | trace | watch) _pmusys_offer < <(_pmusys_names "$program" syscalls classes) ;;
        list) _pmusys_offer < <(printf '%s\n' events syscalls classes programs) ;;
        diff) _filedir json ;;
        esac
    fi
}

complete -F _pmusys pmusys
