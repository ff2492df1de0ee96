#!/bin/sh
# Generates ./configure. Needs autoconf and automake.
set -eu
cd "$(dirname "$0")"
autoreconf --install
