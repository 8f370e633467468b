#include "model/driver_command.h"

struct driver_command *driver_command_hold(struct driver_command *command)
{
    command->references++;
    return command;
}

void driver_command_release(struct driver_command *command)
{
    while (command && !--command->references) {
        struct driver_command *earlier = command->earlier;

        if (command->attempts != &command->only_attempt)
            free(command->attempts);
        free(command);
        command = earlier;
    }
}
