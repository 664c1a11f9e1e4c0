/* What is said at exit of the GObjects that are still alive. */
#pragma once

/* Writes each one's real count, and Keep for one that a global variable of GLib or GTK points to.
 */
void pk_survivors_write(void);
