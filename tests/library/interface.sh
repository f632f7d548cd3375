#!/usr/bin/env bash
# interface.sh HEADER BUILD_FOLDER C_COMPILER CXX_COMPILER
# What the built libraries export and import, and that the header and the manual agree with them.
set -euo pipefail
header=$1 build=$2

fail() {
    echo "FAILED: $*"
    exit 1
}

# symbols FILE NM_FLAG. AddressSanitizer adds a marked twin of each exported variable.
symbols() {
    nm --dynamic "$2" --format=posix "$1" | sed 's/[@ ].*//; s/^__odr_asan\.//' | sort -u
}

# Whatever prints, exits, or changes the process's locale, signals, directory or environment.
unwelcome='(__)?(v?printf|puts|putchar|perror|stdout|stderr|v?(err|warn)x?|error|syslog)(_chk)?'
unwelcome+='|_ZSt4c(out|err|log)|_?_?exit|_Exit|quick_exit|abort|raise|kill'
unwelcome+='|setlocale|_ZNSt6locale6global.*|(sysv_|bsd_)?signal|sigaction|sigprocmask'
unwelcome+='|f?chdir|umask|setenv|putenv|s?rand|strtok|omp_set_.*|json_set_alloc_funcs'
unwelcome+='|cudaDeviceReset|cudaSetDeviceFlags'

for library in "$build"/libmbopt*.so; do
    symbols "$library" --defined-only | grep -v '^mbopt_' && fail "$library exports those"
    symbols "$library" --undefined-only | grep -Ex "$unwelcome" && fail "$library uses those"
done

[[ $(readelf --dynamic "$build/libmbopt.so") =~ soname:\ \[libmbopt\.so\.[0-9]+\] ]] ||
    fail "the soname has no version"

exported=$(symbols "$build/libmbopt.so" --defined-only)
diff <(grep -oP '^MBOPT_API .*?\Kmbopt_\w+(?=\()' "$header" | sort) - <<<"$exported" ||
    fail "the header and the library list different functions"
for function in $exported; do
    grep -qF "\\fB$function(" "$build/man/mbopt.3" || fail "mbopt(3) lacks $function"
done

for command in train predict eval sweep convert export devices; do
    page=$(sed -n "s/\\\\//g; /^.SH MBOPT ${command^^}/,/^.SS Examples/p" "$build/man/mbopt.1")
    for flag in $("$build/mbopt" "$command" --usage | grep -oP -- '--(?!help|usage|version)[\w-]+'); do
        grep -qE -- "^fB.*$flag(=|fR)" <<<"$page" || fail "mbopt(1) lacks $command $flag"
    done
done

strict=(-fsyntax-only -pedantic-errors -Wall -Wextra -Wconversion -Werror -include "$header")
"$3" -x c -std=c99 "${strict[@]}" - <<<'' || fail "the header is not C99"
for standard in c++11 c++20; do
    "$4" -x c++ -std=$standard "${strict[@]}" - <<<'' || fail "the header is not $standard"
done
if grep '^#include' "$header" | grep -v '<std[a-z]*\.h>'; then
    fail "the header needs more than the C library's"
fi
