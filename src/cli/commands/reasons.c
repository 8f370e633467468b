#include "cli/args/command.h"
#include "explain/reason_table.h"
#include "output/format/table.h"

static int run_reasons(struct context *context)
{
    static const struct column columns[] = {
        {"id", "REASON", -26}, {"stage", "STAGE", -9}, {"text", "THE TIME WENT TO", -1}};
    const struct reason *reason;
    struct table table;

    table_init(&table, context->out, invocation_format(context->invocation), columns,
               ARRAY_SIZE(columns));
    for (size_t i = 0; (reason = reason_at(i)); i++)
        table_write_row(&table, (struct cell[]){cell_string(reason->id),
                                                cell_string(name_of(&stage_names, reason->stage)),
                                                cell_string(reason->text)});
    return 0;
}

const struct command reasons_command = {
    .name = "reasons",
    .summary = "every reason that a call's time can be put down to",
    .description = "Lists the reasons that 'why' and 'report' give. Each belongs to a stage, and "
                   "its id does not change from release to release.",
    .examples = "iotrail reasons # the table\n"
                "iotrail reasons --json # for a script\n",
    .takes = TAKES_JSON | TAKES_CSV,
    .run = run_reasons,
};
