#include "output/profile/profile_text.h"

#include "output/format/terminal.h"
#include "output/profile/profile_table.h"
#include "wording/profile.h"

enum {
    MAX_SENTENCES = 3,
    MINOR_DIVISOR = 10, /* of the first one's time, or of a p99 or a mean */
    TRIFLE_DIVISOR = 100,
};

void contrasts_print(struct writer *out, const struct contrasts *contrasts)
{
    for (size_t i = 0; i < MIN(contrasts->count, MAX_SENTENCES); i++) {
        if (contrasts->items[i].wall_ns < contrasts->items[0].wall_ns / MINOR_DIVISOR)
            break;
        print_paragraph(out, 0, 0, "%s", contrast_sentence(&contrasts->items[i]).text);
    }
}

void gains_print(struct writer *out, const gain_list *gains)
{
    size_t shown = 0;

    vec_for_each (gain, gains) {
        if (shown == MAX_SENTENCES || gain->behind_ns < gains->items->behind_ns / TRIFLE_DIVISOR)
            break;
        if (gain->p99_gain_ns < gain->p99_ns / MINOR_DIVISOR &&
            gain->behind_ns / gain->calls < gain->mean_ns / MINOR_DIVISOR)
            continue;
        if (!shown++)
            write_char(out, '\n');
        print_paragraph(out, 0, 0, "%s", gain_sentence(gain).text);
    }
}

static double weight_of(const struct profile_rows *rows, const struct profile_row *row)
{
    return MAX((double)row->total_ns / (double)MAX(rows->total_ns, 1),
               (double)row->tail_ns / (double)MAX(rows->tail_ns, 1));
}

static int compare_heaviest_first(const void *a, const void *b)
{
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

/* The weight of the last of the `top` heaviest rows. */
static double least_weight(const struct profile_rows *rows, size_t top)
{
    VEC(double) weights = {0};

    vec_for_each (row, &rows->rows)
        vec_push(&weights, weight_of(rows, row));
    vec_sort(&weights, compare_heaviest_first);

    double least = top < weights.count ? weights.items[top - 1] : 0;

    vec_free(&weights);
    return least;
}

void profile_print_rows(struct table *table, struct profile_rows *rows, size_t top)
{
    profile_rows_join_culprits(rows);

    double least = least_weight(rows, top);
    uint64_t rest_ns = rows->total_ns;
    size_t ties = top; /* the places left for rows of just that weight */
    size_t shown = 0;

    vec_for_each (row, &rows->rows)
        ties -= weight_of(rows, row) > least;
    vec_for_each (row, &rows->rows) {
        double weight = weight_of(rows, row);

        if (weight < least || (weight == least && !ties))
            continue;
        ties -= weight == least;
        profile_table_write(table, rows, row);
        rest_ns -= row->total_ns;
        shown++;
    }
    if (shown < rows->rows.count)
        print_line(table->out, "  and %s more with %s of the time, which --top shows",
                   format_count(rows->rows.count - shown).text,
                   format_share((double)rest_ns / (double)MAX(rows->total_ns, 1)).text);
}
