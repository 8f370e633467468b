/* The part of a chain that runs through other processes, and the words for it. */
#pragma once

#include "explain/blame.h"
#include "explain/phrases.h"

/* Whether the last link waits for `thread`, which in the end waits for the last link. */
bool chain_closes_at(const struct inquiry *inquiry, const struct thread *thread);

/* The first of the inquiry's blames that is not a wait for a peer, or `blame_count`. */
size_t chain_past_peers(const struct inquiry *inquiry);

/* The wait that the blame's longest charge lies in, or NULL. */
const struct wait *blamed_wait(const struct blame *blame);

/* Whether a wait for a peer comes down to storage. */
bool chain_ends_in_storage(const struct inquiry *inquiry);

/* "postgres (4121)", or "thread 4125 (walwriter) of postgres (4121)" */
struct phrase phrase_peer(const struct thread *thread);

/* "on a pipe for postgres (4121)" */
struct phrase phrase_peer_wait(const struct charge *charge);

/* "fsync of /data/orders.db", or nothing outside a call. */
struct phrase phrase_blamed_call(const struct blame *blame);
