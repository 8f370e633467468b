/* libiberty's header clashes with base/, so this file keeps the two apart. */
#pragma once

/* A C++ or Rust function's path without its parameters, to be freed. NULL for any other name. */
char *demangle(const char *symbol);
