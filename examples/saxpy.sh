#!/bin/sh
# A wrapper, as clusters have them. The trace follows it through exec:
#   alloctrace record --paused --cpu -o saxpy.trace -- examples/saxpy.sh
here=$(dirname "$0")
export JULIA_LOAD_PATH="${JULIA_LOAD_PATH:-}:$here/../bindings/julia"
exec julia --threads=2 --startup-file=no "$here/saxpy.jl"
