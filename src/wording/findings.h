/* A report's findings in words. */
#pragma once

#include "stats/report.h"
#include "wording/template.h"

/* A stage's name for slow calls. */
const char *finding_kind_name(const struct finding *finding);

struct sentence finding_text(const struct report *report, const struct finding *finding);

/* Empty if there is none. */
struct sentence finding_advice(const struct finding *finding);
