/* Copies bytes both ways between two sockets that do not block. */
#pragma once

/* Takes both sockets. */
void relay_start(int client, int server, const void *owner);
/* Cuts the connections that were started with this owner. */
void relay_cut(const void *owner);
unsigned relay_count();
