#!/usr/bin/env bash
# env.sh and the module file select the installation, agree, and disturb nothing else.
# shellcheck source=test/build/support/common.sh disable=SC2016 # the inner shells expand
. "$(dirname "$0")/support/common.sh"
install_privately
script=$prefix/share/mpi-accel/env.sh
show='env | grep -Ev "^(_|PWD|OLDPWD|SHLVL|MODULE[A-Z_]*|LOADEDMODULES|__MODULES[A-Z_]*|_LMFILES_)="'

# after SHELL COMMANDS [VARIABLE=VALUE]...: prints the environment that they leave.
after() {
    env -i PATH=/usr/bin:/bin "${@:3}" "$1" -euc "$2; $show"
}

# expected PATH_REST LIBRARY_REST
expected() {
    printf '%s\n' "MPI_HOME=$prefix" "PATH=$prefix/bin:$1" "LD_LIBRARY_PATH=$prefix/lib$2" \
        "PKG_CONFIG_PATH=$prefix/lib/pkgconfig" "PYTHONPATH=$prefix/lib/python" \
        MPICH_GPU_SUPPORT_ENABLED=1 JULIA_MPI_HAS_CUDA=true
}
fresh=$(expected /usr/bin:/bin '')

for shell in /bin/sh /bin/bash; do
    prints "$fresh" after $shell ". $script"
    prints "$fresh" after $shell ". $script; . $script" LD_LIBRARY_PATH=
    # It comes first even if it was there already. MANPATH's empty element stands for the system's.
    prints "$(expected /usr/bin:/bin ":/a b:*:$prefix/lib64")"$'\n'"MANPATH=$prefix/share/man:/m:" \
        after $shell ". $script; . $script" "PATH=/usr/bin:$prefix/bin:/bin" MANPATH=/m: \
        "LD_LIBRARY_PATH=/a b:*:$prefix/lib64"
done
prints "" bash -c ". $script; compgen -v -A function mpi_accel || true"

modules=/usr/share/modules/init/bash
[ -r $modules ] || missing "needs environment-modules"
# Its start-up script sets variables of its own, so this goes straight to the program.
modulecmd=$(sed -n "s|.*tclsh[0-9.]* '\{0,1\}\([^ ']*modulecmd.tcl\).*|\1|p" $modules | head -n 1)
module="module() { eval \"\$(tclsh $modulecmd sh \"\$@\")\"; }; export MODULEPATH=$prefix/share/modulefiles"
prints "$fresh" after /bin/sh "$module; module load mpi-accel; module load mpi-accel/$version"
prints "$fresh"$'\n'"MANPATH=$prefix/share/man:/m" after /bin/sh "$module; module load mpi-accel" MANPATH=/m
prints PATH=/usr/bin:/bin after /bin/sh "$module; module load mpi-accel; module unload mpi-accel"
