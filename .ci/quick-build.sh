# shellcheck shell=bash
# Sourced by the checks that build the engine again. They do not depend on its speed, so they take
# little optimisation and the baseline instruction set, and share their compiled dependencies.
export CARGO_TARGET_DIR=$PWD/target/ci
export CARGO_PROFILE_RELEASE_OPT_LEVEL=1
export CARGO_PROFILE_RELEASE_LTO=off
export CARGO_PROFILE_RELEASE_CODEGEN_UNITS=16
export RUSTFLAGS="--cfg disable_dispatch_sse4_2 --cfg disable_dispatch_avx2 --cfg disable_dispatch_avx512"
