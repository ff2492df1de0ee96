#!/usr/bin/env bash
# Every command of ours has a page that man finds, with all of its --help and an example that runs.
# shellcheck source=test/build/support/common.sh
. "$(dirname "$0")/support/common.sh"
needs man
needs_double
install_privately
unset MANPATH
select_installation
export OCL_ICD_VENDORS=/nonexistent LC_ALL=C MANWIDTH=1000

words() {
    tr -s ' \n' '\n' | sed '/^$/d'
}

# between FIRST NEXT: the sections of the page from that heading, without any heading.
between() {
    sed -n "/^$1\$/,/^$2\$/{/^[A-Z]/d;p}" page
}

pages=0
for program in "$prefix"/bin/{mpiaccel-*,episim,fdm-seismology,accel_*}; do
    name=${program##*/}
    man --warnings "$name" >page 2>warnings
    [ ! -s warnings ] || fail "$name: $(<warnings)"
    diff <("$program" --help | sed '1s/^.sage: //; /^options:$/d' | words) \
        <(between SYNOPSIS EXAMPLE | words) || fail "the page of $name differs from its --help"

    # Each option is an entry of its own.
    options=$("$program" --help | grep -Ec '^ {2,6}-')
    [ "$(grep -c '^\.TP' "$(man -w "$name")")" = "$options" ] || fail "$name has $options options"

    read -r manual _ < <(between 'SEE ALSO' none | grep '\.md')
    ls "$prefix/share/doc/mpi-accel/${manual%,}"
    grep -qF "$prefix/share/doc/mpi-accel" page || fail "$name does not say where its manual is"

    between EXAMPLE 'SEE ALSO' | tee example
    grep -q "$name" example
    bash -e example >output </dev/null || fail "$name's example: $(<output)"
    pages=$((pages + 1))
done
((pages >= 11)) || fail "there are only $pages pages"
