#include "base/notes.h"

#include "base/text.h"

static void make_room(tw_notes *notes)
{
    if (notes->count < notes->capacity)
        return;

    const int64_t capacity = 2 * notes->capacity + 4;
    tw_note *items = TW_NEW(&notes->arena, tw_note, capacity);
    if (!items)
        return;
    for (int64_t i = 0; i < notes->count; i++)
        items[i] = notes->items[i];
    notes->items = items;
    notes->capacity = capacity;
}

void tw_notes_add(tw_notes *notes, const char *code, const char *format, ...)
{
    if (!notes)
        return;

    tw_buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    tw_buffer_vprint(&text, format, arguments);
    va_end(arguments);

    char *message = tw_arena_string(&notes->arena, text.bytes);
    const char *own_code = tw_arena_string(&notes->arena, code);
    make_room(notes);
    notes->arena.failed |= text.failed;
    if (!notes->arena.failed) {
        tw_make_printable(message);
        notes->items[notes->count++] = (tw_note){.code = own_code, .message = message};
    }
    tw_buffer_free(&text);
}

void tw_notes_extend(tw_notes *notes, const tw_notes *more)
{
    for (int64_t i = 0; i < more->count; i++)
        tw_notes_add(notes, more->items[i].code, "%s", more->items[i].message);
    if (notes)
        notes->arena.failed |= more->arena.failed;
}

bool tw_notes_have(const tw_notes *notes, const char *code)
{
    for (int64_t i = 0; i < notes->count; i++)
        if (tw_is(notes->items[i].code, code))
            return true;
    return false;
}

void tw_notes_free(tw_notes *notes)
{
    tw_arena_free(&notes->arena);
    *notes = (tw_notes){0};
}
