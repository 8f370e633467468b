/* Takes a role from a process's title, and nothing that could be an argument. */
#pragma once

#include "event/event.h"

/*
 * The start of `title` that is "program: " and up to three plain words; empty if it has no such
 * form. Many titles go on with the command line, an address or a query, which can hold secrets.
 */
struct blob title_role(struct blob title);
