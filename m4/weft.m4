# WEFT_COMPILER: requires C++20, and sets WARNINGS and TUNING.
AC_DEFUN([WEFT_COMPILER], [
  AC_MSG_CHECKING([whether $CXX has C++20 coroutines])
  weft_saved_flags=$CXXFLAGS
  CXXFLAGS="$CXXFLAGS -std=c++20"
  AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <coroutine>]], [[std::suspend_always always;]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no]); AC_MSG_ERROR([Weft needs GCC 12, Clang 14 or newer])])

  # Otherwise GCC clears a struct with "rep stos", which takes as long as a whole MPI_Get.
  TUNING=-mstringop-strategy=libcall
  CXXFLAGS="$weft_saved_flags $TUNING -Werror"
  AC_COMPILE_IFELSE([AC_LANG_PROGRAM()], [], [TUNING=])
  # Otherwise neighbouring members are joined into vectors. A load of one that has just been stored
  # in parts waits for all earlier stores, among them those of the last message.
  TUNING="$TUNING -fno-tree-slp-vectorize"
  AC_SUBST([TUNING])
  CXXFLAGS=$weft_saved_flags

  AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
  WARNINGS="-Wall -Wextra -Wno-missing-field-initializers"
  AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
  AC_SUBST([WARNINGS])

  AC_ARG_ENABLE([precompiled-headers],
    [AS_HELP_STRING([--disable-precompiled-headers], [with GCC, build without them])], [],
    [AC_CHECK_DECL([__clang__], [enable_precompiled_headers=no], [enable_precompiled_headers=yes])])
  AM_CONDITIONAL([PRECOMPILE], [test "$enable_precompiled_headers" = yes])

  AC_ARG_ENABLE([unity], [AS_HELP_STRING([--enable-unity], [build faster, a folder at a time])])
  AM_CONDITIONAL([UNITY], [test "$enable_unity" = yes])
])

# WEFT_COMPONENT(NAME): lists a component that is always built.
AC_DEFUN([WEFT_COMPONENT], [WEFT_SUMMARY_ROW([$1], [yes])])

# WEFT_OPTIONAL_PART(NAME, PREFIX, MODULES, PACKAGES): lists a part that needs the pkg-config
# MODULES, which Debian has in PACKAGES. Sets PREFIX_CFLAGS, PREFIX_LIBS and the conditional
# HAVE_PREFIX, and adds --without-prefix.
AC_DEFUN([WEFT_OPTIONAL_PART], [
  AC_ARG_WITH(m4_tolower([$2]), [AS_HELP_STRING([--without-]m4_tolower([$2]), [do not build $1])])
  AS_IF([test "$with_[]m4_tolower([$2])" = no],
    [weft_verdict="no: --without-m4_tolower([$2])"],
    [PKG_CHECK_MODULES([$2], [$3], [weft_verdict=yes],
      [weft_verdict="no: pkg-config does not find $3 (install $4)"])])
  AM_CONDITIONAL([HAVE_$2], [test "$weft_verdict" = yes])
  WEFT_SUMMARY_ROW([$1], [$weft_verdict])
])

# WEFT_OPTIONAL_COMPONENT(NAME, PREFIX, MODULES, PACKAGES): the same, for a component.
AC_DEFUN([WEFT_OPTIONAL_COMPONENT], [
  WEFT_OPTIONAL_PART($@)
  AC_SUBST([OPTIONAL_COMPONENTS], ["m4_bpatsubst([$1], [.*-]),$OPTIONAL_COMPONENTS"])
])

# WEFT_FORTRAN: sets the conditional HAVE_FORTRAN, and adds --without-fortran. The bindings read
# gfortran's array descriptors, so no other compiler will do.
AC_DEFUN([WEFT_FORTRAN], [
  AC_ARG_WITH([fortran], [AS_HELP_STRING([--without-fortran], [do not build the Fortran bindings])])
  AS_IF([test "$with_fortran" = no], [weft_verdict="no: --without-fortran"], [
    AC_LANG_PUSH([Fortran])
    weft_saved_flags=$FCFLAGS
    FCFLAGS="$FCFLAGS -cpp"
    AC_COMPILE_IFELSE([[
#if !defined __GFORTRAN__ || __GNUC__ < 10
#error
#endif
      end]], [weft_verdict=yes], [weft_verdict="no: needs gfortran 10 or newer (install gfortran)"])
    FCFLAGS=$weft_saved_flags
    AC_LANG_POP([Fortran])])
  AM_CONDITIONAL([HAVE_FORTRAN], [test "$weft_verdict" = yes])
  WEFT_SUMMARY_ROW([Fortran], [$weft_verdict])
])

AC_DEFUN([WEFT_SUMMARY_ROW], [weft_summary=$(printf '%s\n  %-17s %s' "$weft_summary" "$1" "$2")])

# WEFT_SUMMARY: prints the table of components.
AC_DEFUN([WEFT_SUMMARY], [
  printf '\n%s will install in %s\n\n  %-17s %s%s\n\n' \
    "$PACKAGE_STRING" "$prefix" Component Built "$weft_summary"
])
