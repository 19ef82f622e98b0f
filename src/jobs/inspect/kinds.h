// The inspection of each kind of file.
#pragma once

#include "jobs/inspect/inspect.h"

MUST_CHECK struct error *inspect_binary(const char *path, const struct inspect_options *options,
                                        struct inspection *out);
MUST_CHECK struct error *inspect_profile(const char *path, const struct inspect_options *options,
                                         struct inspection *out);
MUST_CHECK struct error *inspect_counts(const char *path, struct inspection *out);

// Both copy `text`. A refusal also makes the file unfit.
MUST_CHECK struct error *inspection_advise(struct inspection *inspection, const char *text);
MUST_CHECK struct error *inspection_refuse(struct inspection *inspection, const char *text);

// Turns an error that is about the file's content into a refusal, and passes any other on.
MUST_CHECK struct error *inspection_refuse_for(struct inspection *inspection, struct error *error);
