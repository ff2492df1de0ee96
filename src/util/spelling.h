/* How far a word is from another that may have been meant. */

#ifndef UTIL_SPELLING_H
#define UTIL_SPELLING_H

#define SPELLING_LONGEST 63

/* Counts the letters that were left out, added, changed or swapped with a neighbour. Case does not
 * matter, nor what follows SPELLING_LONGEST letters. */
int spelling_distance(const char *written, const char *meant);

#endif
