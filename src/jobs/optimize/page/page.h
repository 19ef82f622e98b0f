// The page in the user's folder: each recipe's speed-up, and what the best did to the hot
// functions. It is committed, so it is small and names no absolute path.
#pragma once

#include "jobs/optimize/job.h"

// The result must have its candidates. The winner's files are read where the trial has them.
MUST_CHECK struct error *write_optimize_page(struct optimize_job *job, const struct trial *winner,
                                             const char *folder);
