# shellcheck shell=bash
# Completion of iotrail in bash. The build fills in the tables from `iotrail help --json`.

# Processes name themselves, so their names must not pass through `compgen -W`, which expands.
_iotrail_offer() {
    local candidate
    while IFS= read -r candidate; do
        [[ $candidate != "$word"* ]] || COMPREPLY+=("$candidate")
    done
}

_iotrail_offer_kind() {
    case $1 in
    choice) mapfile -t COMPREPLY < <(compgen -P "${word%"${word##*,}"}" -W "$2" -- "${word##*,}") ;;
    user) mapfile -t COMPREPLY < <(compgen -u -- "$word") ;;
    pid) _iotrail_offer < <(cd /proc && compgen -G '[0-9]*') ;;
    cgroup)
        compopt -o filenames -o nospace 2>/dev/null
        _iotrail_offer < <(find /sys/fs/cgroup -type d -printf '/%P\n' 2>/dev/null)
        ;;
    process)
        compopt -o filenames 2>/dev/null
        _iotrail_offer < <(cat /proc/[0-9]*/comm 2>/dev/null)
        ;;
    device)
        compopt -o filenames 2>/dev/null
        _iotrail_offer < <(find /dev -maxdepth 2 -xtype b 2>/dev/null; compgen -d -- "${word:-/}")
        ;;
    file) compopt -o default 2>/dev/null ;;
    esac
}

_iotrail() {
    local command=${COMP_WORDS[1]} word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local options='' operand=none kind='' choices='' i
    COMPREPLY=()

    # Readline makes three words of --option=value.
    if [[ $word == = ]]; then
        word=
    elif [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    # TABLES

    for ((i = 2; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == -- ]] || continue
        if declare -F _command_offset >/dev/null; then
            _command_offset $((i + 1))
        else
            ((i + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
            _iotrail_offer_kind file
        fi
        return 0
    done

    if ((COMP_CWORD == 1)); then
        _iotrail_offer_kind choice "$commands help --help --version"
    elif [[ $command == help ]]; then
        _iotrail_offer_kind choice "$commands"
    elif [[ $kind ]]; then
        _iotrail_offer_kind "$kind" "$choices"
    elif [[ $word == -* ]]; then
        _iotrail_offer_kind choice "$options"
    else
        _iotrail_offer_kind "$operand"
    fi
    return 0
}

complete -F _iotrail iotrail
