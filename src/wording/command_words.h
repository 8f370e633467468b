/* SCSI and NVMe commands, and what became of them, in words. */
#pragma once

#include "explain/commands.h"
#include "explain/trouble.h"
#include "wording/phrases.h"

/* "READ_10", "identify" or "0xff". Empty for a command that was not seen. */
struct short_text command_type_name(command_type type);

const char *protocol_name(enum protocol protocol);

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
struct phrase phrase_retries_and_timeouts(const struct driver_command *command);

/* "the READ_10 command hit a timeout after 30.0 s, and needed 1 retry" */
struct phrase phrase_trouble(struct command_trouble trouble);
