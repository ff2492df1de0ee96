/* The counters, as users see them. */

#ifndef MPI_INIT_REPORT_H
#define MPI_INIT_REPORT_H

/* Makes them MPI_T performance variables. */
void MPIR_Accel_publish_counters(void);

/* Prints them on stderr. */
void MPIR_Accel_report(void);

#endif
