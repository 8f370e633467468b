# shellcheck shell=bash
# Shared by the scripts, which source it from the top of the tree.

# Debian keeps bpftool and mkfs here, off an ordinary user's PATH.
PATH=$PATH:/usr/sbin:/sbin

# build_in FOLDER [MESON OPTION...]
build_in() {
    [[ -f $1/build.ninja ]] || meson setup "$@" || return
    meson compile -C "$1"
}

# source_files [FIND TEST...]
source_files() {
    find . -type d \( -path './build*' -o -name .git -o -name '.*cache' -o -name __pycache__ \) \
        -prune -o -type f "$@" -printf '%P\n' | sort
}

# scripts_for REGEX: the files whose first line names such an interpreter.
scripts_for() {
    source_files -perm -u+x | xargs grep -nIHE -m1 "^#!.*$1" | sed -n 's/:1:.*//p'
}

c_files() {
    source_files -name '*.[ch]'
}

python_files() {
    { source_files -name '*.py' && scripts_for python; } | sort -u
}

shell_files() {
    { source_files -name '*.sh' && scripts_for 'sh$'; } | sort -u
}
