/* A comparison in words. */
#pragma once

#include "stats/compare/comparison.h"
#include "wording/template.h"

/* "fdatasync by postgres", or "write on sda" */
struct phrase phrase_pairing(const struct pairing *pairing, bool of_device);

/* "+35%", "-80%" or "12x", for 0.35, -0.8 and 11. */
struct short_text format_growth(double growth);

/* "Slower: fdatasync by postgres takes 9.1 ms on average, up from 1.2 ms. ..." */
struct sentence comparison_sentence(const struct comparison *comparison);
