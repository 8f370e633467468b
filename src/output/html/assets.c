#include "output/html/assets.h"

#include <stdlib.h>

#include "page_script.packed.h"
#include "page_styles.packed.h"

static void write_unpacked(struct writer *out, const struct packed *packed)
{
    void *bytes = unpack(packed);

    write_bytes(out, bytes, packed->unpacked_size);
    free(bytes);
}

void write_page_styles(struct writer *out)
{
    write_unpacked(out, &page_styles);
}

void write_page_script(struct writer *out)
{
    write_unpacked(out, &page_script);
}
