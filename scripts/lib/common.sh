# shellcheck shell=bash
# Shared by the scripts, which source it from the top of the tree.

# Debian keeps bpftool and mkfs here, off an ordinary user's PATH.
PATH=$PATH:/usr/sbin:/sbin

# build_in FOLDER [MESON OPTION...]
build_in() {
    [[ -f $1/build.ninja ]] || meson setup "$@" || return
    meson compile -C "$1"
}

# The project's files that match the patterns, committed or not.
source_files() {
    local file
    git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
        [[ ! -f $file ]] || echo "$file"
    done
}

# scripts_for REGEX: the files whose first line names such an interpreter.
scripts_for() {
    source_files | xargs grep -nIHE -m1 "^#!.*$1" | sed -n 's/:1:.*//p'
}

c_files() {
    source_files '*.c' '*.h'
}

python_files() {
    { source_files '*.py' && scripts_for python; } | sort -u
}

shell_files() {
    { source_files '*.sh' && scripts_for 'sh$'; } | sort -u
}
