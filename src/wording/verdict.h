/* A cause in words. These take copies (cause_copy()), and are called only for what is printed. */
#pragma once

#include "explain/explain.h"
#include "wording/template.h"

/* "It waited 39.1 ms for a journal commit that ...", of `total_ns` in such causes. */
struct sentence cause_verdict(const struct model *model, const struct cause *cause,
                              uint64_t total_ns, bool pending);

/* The same for a call's main cause. */
struct sentence call_verdict(const struct call *call, const struct explanation *explanation);

/* For the link after `cause`: "jbd2/md0-8 waited 190 ms for sdb to finish ..." */
struct sentence link_sentence(const struct cause *cause);

/* Who or what is behind it, to stand beside its reason. May be empty. */
struct phrase cause_note(const struct cause *cause);

/* The first along the chain. Empty if there is none, or for NULL. */
struct sentence cause_advice(const struct cause *cause);

/* Or a pointer to the earlier item that had the same. Free `given` with its values. */
struct sentence advice_once(struct map *given, struct sentence advice, size_t number);
