# shellcheck shell=bash
# Completion for bash. Commands and options come from alloctrace's own help.

_alloctrace() {
    local word=${COMP_WORDS[COMP_CWORD]} choices=
    case ${COMP_WORDS[COMP_CWORD - 1]} in
    --by) choices='line function stack type thread region module size process cause timed' ;;
    --metric) choices='allocations bytes peak leaked live lost temporary cpu' ;;
    --phase) choices='startup compile program all' ;;
    --format) choices='pprof folded speedscope csv sarif events' ;;
    --allocator) choices='jemalloc tcmalloc mimalloc' ;;
    --)
        mapfile -t COMPREPLY < <(compgen -c -- "$word")
        return
        ;;
    esac
    if ((COMP_CWORD == 1)); then
        choices=$("$1" --help | sed -n '1,/^Examples:/s/^  \([a-z-]*\) .*/\1/p')
    elif [[ $word == -* ]]; then
        choices=$("$1" help "${COMP_WORDS[1]}" 2>/dev/null |
            sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _alloctrace alloctrace
