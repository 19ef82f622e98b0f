// Telling the user of counts that will not reach the compiler.
#pragma once

#include "base/warnings.h"
#include "counts/account.h"
#include "generate/losses.h"

// Refuses a profile of `binary` whose totals are all zero.
MUST_CHECK struct error *check_has_counts(const struct profile *profile, const char *binary,
                                          const struct account *account);

// Warns if the profile at `output` loses over 5% of its counts in ways that --precise mends.
void warn_of_losses(const struct losses *losses, const struct account *account, const char *output,
                    struct warnings *warnings);

// Warns if as many are under names that rustc cannot look up, which no profile can mend.
void warn_of_dotted_rust_names(const struct profile *profile, const char *output,
                               struct warnings *warnings);
