#include "util/spelling.h"

#include <stdbool.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

/* People shorten names, so a letter that is left out costs less than any other slip. */
enum {
    OMISSION = 1,
    SLIP = 2,
};

static bool are_alike(const char *one, const char *other)
{
    return strncasecmp(one, other, 1) == 0;
}

int spelling_distance(const char *written, const char *meant)
{
    const int rows = (int) strnlen(written, SPELLING_LONGEST);
    const int columns = (int) strnlen(meant, SPELLING_LONGEST);
    /* Between the first i letters that were written and the first j that were meant. */
    int cost[SPELLING_LONGEST + 1][SPELLING_LONGEST + 1] = {0};

    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i * SLIP + j * OMISSION;
                continue;
            }
            cost[i][j] =
                MIN(MIN(cost[i - 1][j] + SLIP, cost[i][j - 1] + OMISSION),
                    cost[i - 1][j - 1] + SLIP * !are_alike(&written[i - 1], &meant[j - 1]));
            if (i > 1 && j > 1 && are_alike(&written[i - 1], &meant[j - 2]) &&
                are_alike(&written[i - 2], &meant[j - 1]))
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + SLIP);
        }
    }
    return cost[rows][columns];
}
