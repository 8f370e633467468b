/* queries.sql, which the build embeds. It ends with a NUL. */
#pragma once

#include <stddef.h>

extern const unsigned char sql_queries[];
extern const size_t sql_queries_size;
