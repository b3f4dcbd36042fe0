AC_PREREQ([2.69])
AC_INIT([Weft], [0.3.0], [], [weft])
AC_CONFIG_SRCDIR([framework/job/instance.hpp])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AC_PROG_FC
AM_PROG_AR
LT_INIT([disable-static])
AM_PATH_PYTHON([3.9])
PKG_PROG_PKG_CONFIG
AC_LANG([C++])

WEFT_COMPILER

PKG_CHECK_MODULES([FMT], [fmt >= 8])
PKG_CHECK_MODULES([SODIUM], [libsodium >= 1.0.12])
PKG_CHECK_MODULES([YAML], [yaml-cpp >= 0.7])
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.1])
AC_CHECK_HEADER([boost/dll/config.hpp], [], [AC_MSG_ERROR([Boost.DLL is missing: install libboost-dev])])
AC_CHECK_HEADER([nlohmann/json_fwd.hpp], [],
  [AC_MSG_ERROR([nlohmann/json is missing: install nlohmann-json3-dev])])
PKG_CHECK_MODULES([GTEST], [gtest_main], [have_gtest=yes], [have_gtest=no])
AM_CONDITIONAL([HAVE_GTEST], [test "$have_gtest" = yes])

WEFT_COMPONENT([boot-single])
WEFT_COMPONENT([boot-pmi])
WEFT_OPTIONAL_COMPONENT([boot-pmix], [PMIX], [pmix >= 4.2], [libpmix-dev])

WEFT_COMPONENT([btl-self])
WEFT_COMPONENT([btl-sm])
WEFT_COMPONENT([btl-tcp])

WEFT_OPTIONAL_COMPONENT([btl-openib], [VERBS], [libibverbs >= 1.13 librdmacm], [librdmacm-dev])
WEFT_OPTIONAL_COMPONENT([btl-ofi], [LIBFABRIC], [libfabric >= 1.9], [libfabric-dev])

WEFT_COMPONENT([pml-weft])

WEFT_COMPONENT([coll-basic])
WEFT_COMPONENT([coll-tuned])
WEFT_COMPONENT([coll-sm])
WEFT_COMPONENT([coll-hier])
WEFT_COMPONENT([coll-sync])

WEFT_COMPONENT([osc-sm])
WEFT_COMPONENT([osc-message])

WEFT_COMPONENT([io-posix])

WEFT_COMPONENT([accelerator-cuda])

WEFT_COMPONENT([tool-check])
WEFT_COMPONENT([tool-profile])
WEFT_OPTIONAL_PART([weft-where], [LIBDW], [libdw], [libdw-dev])

WEFT_FORTRAN

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
WEFT_SUMMARY
