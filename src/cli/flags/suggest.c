#include "cli/flags/suggest.h"

#include "base/numbers.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_WORD = 80, SHORTEST_PART = 3 };

// The insertions, deletions and replacements that turn what was typed into `candidate`.
static size_t edit_distance(const char *typed, size_t length, const char *candidate)
{
    size_t row[LONGEST_WORD + 1];
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *candidate; candidate++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (tolower((unsigned char)typed[i - 1]) != *candidate);
            diagonal = row[i];
            row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

struct suggestion suggestion_for(const char *typed, size_t length)
{
    size_t tolerated = length < SHORTEST_PART ? 0 : MAX(2, length / 3);
    return (struct suggestion){typed, MIN(length, LONGEST_WORD), NULL, tolerated + 1};
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    const char *typed = suggestion->typed;
    size_t length = suggestion->length;
    size_t distance = edit_distance(typed, length, candidate);
    // A part of a long name, or a longer form of a short one, is as close as a slip of the hand.
    if (length >= SHORTEST_PART && (memmem(candidate, strlen(candidate), typed, length) ||
                                    !strncmp(typed, candidate, strlen(candidate))))
        distance = MIN(distance, 2);
    if (distance < suggestion->distance) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
