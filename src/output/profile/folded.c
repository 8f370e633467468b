#include "output/profile/folded.h"

#include "output/format/escape.h"

/* The format has no way to quote its separator, and takes a line that starts with # as a comment.
 */
static void write_frame(struct writer *out, const char *name)
{
    while (*name) {
        size_t size = strcspn(name, ";#");

        write_escaped(out, name, size, ESCAPE_TERMINAL);
        name += size;
        if (*name)
            write_literal(out, *name++ == ';' ? "\\x3b" : "\\x23");
    }
}

static void write_flame(struct writer *out, const struct flame *flame)
{
    const char *culprit = culprit_name(&flame->culprit);

    write_frame(out, flame->process->comm[0] ? flame->process->comm : "(unnamed)");
    for (uint32_t i = flame->stack ? flame->stack->depth : 0; i--;) {
        write_char(out, ';');
        write_frame(out, flame->stack->frames[i]);
    }
    write_char(out, ';');
    write_literal(out, name_of(&call_type_names, flame->call_type));
    write_char(out, ';');
    write_literal(out, flame->reason->id);
    if (culprit && *culprit) {
        write_char(out, ';');
        write_frame(out, culprit);
    }
}

static void end_stack(struct writer *out, uint64_t ns)
{
    write_char(out, ' ');
    write_unsigned(out, ns);
    write_char(out, '\n');
}

void folded_write(struct writer *out, const struct flames *flames)
{
    vec_for_each (flame, &flames->all) {
        write_flame(out, *flame);
        end_stack(out, (*flame)->total_ns);
    }
    if (flames->left_out_ns) {
        write_literal(out, "(others)");
        end_stack(out, flames->left_out_ns);
    }
}
