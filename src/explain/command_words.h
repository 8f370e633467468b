/* SCSI and NVMe commands, and what became of them, in words. */
#pragma once

#include "explain/phrases.h"

/* Commands that have the same one have the same name. */
typedef uint32_t command_type;

command_type command_type_of(const struct driver_command *command);

/* "READ_10", "identify" or "0xff". Empty for a command that was not seen. */
struct short_text command_type_name(command_type type);

const char *protocol_name(enum protocol protocol);
struct block_range command_range(const struct driver_command *command);
enum data_direction command_direction(const struct driver_command *command);

/* "0:0:0:1", or empty. */
struct phrase command_address(const struct driver_command *command);

/* One word: "good", "check_condition", "timeout", "host_busy". Empty while it is open. */
struct short_text attempt_status(const struct driver_command *command,
                                 const struct attempt *attempt);

/* That of its last attempt, or "rejected" if it was failed without one. */
struct short_text command_status(const struct driver_command *command);

struct short_text host_status_name(uint8_t host_status);

/* "medium error: unrecovered read error" */
struct phrase phrase_sense(const struct scsi_result *result);

/* The sense data if there is any, else the status. */
struct phrase phrase_attempt(const struct driver_command *command, const struct attempt *attempt);

/* "1 timeout, 2 busy refusals, 3 retries", or empty. */
struct phrase phrase_setbacks(const struct driver_command *command);

/* Whether it is over, and did not do what was asked. */
bool command_failed(const struct driver_command *command);

/* Whether only some of its bytes were good. For a passthrough command that is usual. */
bool command_fell_short(const struct driver_command *command);

bool attempt_met_bad_medium(const struct attempt *attempt);

/* From its first event to its last, which for a pending one is `now_ns`. May be NO_TIME. */
uint64_t command_latency_ns(const struct driver_command *command, uint64_t now_ns);
