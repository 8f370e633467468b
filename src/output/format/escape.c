#include "output/format/escape.h"

#include "output/format/digits.h"

enum {
    LONGEST_ESCAPE = 16 /* four bytes, each as \xNN */
};

/* The length of the well-formed UTF-8 character at `text`, or zero. */
static size_t decode_character(const uint8_t *text, size_t size, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;

    *code = text[0];
    if (text[0] < 0x80)
        return 1;
    if (text[0] < 0xc0 || text[0] > 0xf4 || length > size)
        return 0;
    *code &= 0xffU >> (length + 1);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (text[i] & 0x3f);
    }
    if (*code < smallest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
        return 0;
    return length;
}

/* C0 and C1 controls, Unicode's line breaks, and the marks that reverse the text around them. */
static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static char *put_byte_escapes(char *out, const uint8_t *bytes, size_t count, bool in_string)
{
    for (size_t i = 0; i < count; i++)
        out = put_hex_byte(stpcpy(out, in_string ? "\\\\x" : "\\x"), bytes[i]);
    return out;
}

/* Writes one character that may need escaping. Returns the bytes that it took. */
static size_t write_special(struct writer *writer, const uint8_t *text, size_t size,
                            enum escape_style style, size_t *characters)
{
    bool json = style == ESCAPE_JSON || style == ESCAPE_JSON_IN_CSV;
    bool in_string = json || style == ESCAPE_LABEL;
    char *start = writer_reserve(writer, LONGEST_ESCAPE + 1);
    char *out = start;
    uint32_t code;
    size_t length = decode_character(text, size, &code);

    if (length && !is_control(code)) {
        if (in_string && (code == '"' || code == '\\'))
            *out++ = '\\';
        if (code == '"' && (style == ESCAPE_CSV || style == ESCAPE_JSON_IN_CSV))
            *out++ = '"';
        writer->next = mempcpy(out, text, length);
        *characters += 1;
        return length;
    }
    if (length && json)
        out = put_hex_byte(put_hex_byte(stpcpy(out, "\\u"), (uint8_t)(code >> 8)), (uint8_t)code);
    else
        out = put_byte_escapes(out, text, MAX(length, 1), in_string);
    writer->next = out;
    *characters += (size_t)(out - start);
    return MAX(length, 1);
}

size_t escaped_width(const char *text, size_t size)
{
    size_t width = 0;

    for (size_t at = 0; at < size;) {
        uint32_t code;
        size_t length = decode_character((const uint8_t *)text + at, size - at, &code);

        width += length && !is_control(code) ? 1 : strlen("\\xNN") * MAX(length, 1);
        at += MAX(length, 1);
    }
    return width;
}

static inline bool is_plain(uint8_t byte)
{
    return byte >= 0x20 && byte < 0x7f && byte != '"' && byte != '\\';
}

size_t write_escaped(struct writer *writer, const char *text, size_t size, enum escape_style style)
{
    const uint8_t *bytes = (const uint8_t *)text;
    size_t characters = 0;

    while (size) {
        size_t room = MIN(size, (size_t)WRITER_BUFFER_BYTES);
        char *out = writer_reserve(writer, room);
        size_t taken = 0;

        for (; taken < room && is_plain(bytes[taken]); taken++)
            out[taken] = (char)bytes[taken];
        writer->next = out + taken;
        characters += taken;
        if (taken < room)
            taken += write_special(writer, bytes + taken, size - taken, style, &characters);
        bytes += taken;
        size -= taken;
    }
    return characters;
}
