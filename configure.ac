AC_INIT([mpi-accel], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_SRCDIR([src/include/mpi_accel.h])
AM_INIT_AUTOMAKE([foreign no-define no-dependencies -Wall -Wno-portability])

AC_PROG_CC
AC_PROG_CXX
AC_PROG_FC
AS_IF([test -z "$FC"], [AC_MSG_ERROR([a Fortran compiler is needed (Debian: gfortran)])])

AC_DEFUN([NEED_PROGRAM], [
  AC_CHECK_PROG([HAVE_$1], [$1], [yes], [no])
  AS_IF([test "$HAVE_$1" = no], [AC_MSG_ERROR([$1 is needed to prepare MPICH's sources])])])
NEED_PROGRAM([python3])
NEED_PROGRAM([perl])
NEED_PROGRAM([patch])
NEED_PROGRAM([xz])

AC_ARG_WITH([mpich-source],
  [AS_HELP_STRING([--with-mpich-source=TARBALL],
    [a tarball of MPICH 4.0.2 (default: download Debian 12's source package)])],
  [AS_IF([test -f "$withval"], [MPICH_SOURCE=`realpath "$withval"`],
    [AC_MSG_ERROR([--with-mpich-source: $withval is not a file])])])
AC_SUBST([MPICH_SOURCE])

dnl DEPENDENCY(name, Debian package, header, library, function, PREFIX variable)
AC_DEFUN([DEPENDENCY], [
  AC_ARG_WITH([$1], [AS_HELP_STRING([--with-$1=DIR], [where $1 is installed (default: /usr)])],
    [$6=$withval], [$6=/usr])
  AS_IF([test "$$6" = yes], [$6=/usr])
  saved_CPPFLAGS=$CPPFLAGS saved_LDFLAGS=$LDFLAGS
  AS_IF([test "$$6" != /usr], [
    AS_IF([test -f "$$6/include/$3"], [$6=`realpath "$$6"`],
      [AC_MSG_ERROR([--with-$1: there is no $$6/include/$3])])
    CPPFLAGS="$CPPFLAGS -I$$6/include"
    LDFLAGS="$LDFLAGS -L$$6/lib -L$$6/lib64 -Wl,-rpath,$$6/lib"])
  AC_CHECK_HEADER([$3], [AC_CHECK_LIB([$4], [$5], [found=yes], [found=no])], [found=no])
  AS_IF([test $found = no],
    [AC_MSG_ERROR([$1 is missing or too old: install it (Debian: $2) or give --with-$1=DIR])])
  CPPFLAGS=$saved_CPPFLAGS LDFLAGS=$saved_LDFLAGS
  AC_SUBST([$6])])
DEPENDENCY([ucx], [libucx-dev], [ucp/api/ucp.h], [ucp], [ucp_am_recv_data_nbx], [UCX_PREFIX])
DEPENDENCY([hwloc], [libhwloc-dev], [hwloc.h], [hwloc], [hwloc_topology_set_components], [HWLOC_PREFIX])

AC_CHECK_HEADER([jansson.h],
  [AC_CHECK_LIB([jansson], [json_object_update_recursive], [found=yes], [found=no])], [found=no])
AS_IF([test $found = no],
  [AC_MSG_ERROR([Jansson 2.13 or later is needed for mpiaccel-info (Debian: libjansson-dev)])])

dnl APPS_NEED(name, Debian package, header)
AC_DEFUN([APPS_NEED], [AC_CHECK_HEADER([$3], [],
  [AC_MSG_ERROR([$1 is needed for the applications (Debian: $2)])])])
APPS_NEED([inih], [libinih-dev], [ini.h])
APPS_NEED([libcsv], [libcsv-dev], [csv.h])
APPS_NEED([Random123], [librandom123-dev], [Random123/philox.h])
APPS_NEED([libunistring], [libunistring-dev], [uninorm.h])
APPS_NEED([uthash], [uthash-dev], [uthash.h])

AC_ARG_VAR([CLANG], [a clang that can compile CUDA kernels to PTX; it needs no toolkit])
AC_CHECK_PROGS([CLANG], [clang clang-14])
AS_IF([test -n "$CLANG" && ! $CLANG -print-targets 2>/dev/null | grep -q nvptx64], [CLANG=])
AS_IF([test -z "$CLANG"],
  [AC_MSG_WARN([without clang (Debian: clang), datatypes on CUDA memory are packed by copies, slowly])])

dnl The library needs none of the following. Benchmarks and tests use what is there.
AC_CHECK_HEADER([CL/cl.h], [OPENCL_CFLAGS=-DHAVE_CL_CL_H], [], [#define CL_TARGET_OPENCL_VERSION 120])
AC_SUBST([OPENCL_CFLAGS])

AC_CHECK_LIB([cmocka], [_cmocka_run_group_tests], [CMOCKA_LIBS=-lcmocka])
AC_SUBST([CMOCKA_LIBS])

AC_ARG_VAR([CUDA_HOME], [a CUDA toolkit, whose cuda.h the tests compare our declarations with])
AC_MSG_CHECKING([for cuda.h])
for dir in ${CUDA_HOME:+"$CUDA_HOME/include"} /usr/local/cuda/include /usr/include; do
  AS_IF([test -f "$dir/cuda.h"], [CUDA_INCLUDE=$dir; break])
done
AC_MSG_RESULT([${CUDA_INCLUDE:-no}])
AC_SUBST([CUDA_INCLUDE])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
