/* Takes from a reader of foreign files the rights that it does not need. */
#pragma once

/*
 * Call it once the output is open and before any input is parsed. From then on the process can
 * read files, start threads and write to the descriptors that it has. It can't run programs, open
 * files for writing, trace or signal others, or use the network. A user who set DEBUGINFOD_URLS
 * keeps the network and the writes that debuginfod's cache needs. Its memory is limited too.
 */
void reader_confine(void);
