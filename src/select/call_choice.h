/* Choosing calls by their kind and by their file's path. */
#pragma once

#include "base/error.h"
#include "event/vocabulary.h"

#define CALL_BIT(type) (1ULL << (type))

/* Adds "fsync,pwrite", or the families "reads", "writes" and "syncs", as CALL_BITs. */
int parse_call_types(const char *list, uint64_t *types, struct error *error);

/* Their names, joined by commas. */
void list_call_types(uint64_t types, char *text, size_t size);

/*
 * Whether `path`, or a folder that it is in, matches a shell pattern. One that does not start with
 * a slash may start at any of the path's components.
 */
bool path_matches(const char *pattern, const char *path);
