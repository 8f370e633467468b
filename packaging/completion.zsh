#compdef iotrail
# Completion of iotrail in zsh. The build fills in the tables from `iotrail help --json`.

_iotrail_devices() {
    _files -g '*(-%b)'
}

_iotrail() {
    local -a subcommands specs
    local dashes=${words[(i)--]}

    # TABLES

    if ((dashes < CURRENT)); then
        shift $dashes words
        ((CURRENT -= dashes))
        _normal
    elif ((CURRENT == 2)) || [[ $words[2] == help ]]; then
        _describe command subcommands
    else
        shift words
        ((CURRENT -= 1))
        _arguments : $specs
    fi
}

_iotrail "$@"
