/* `priced lists`. */
#pragma once

int lists_main(int argc, char **argv);
