/* An agent to copy: it goes for the nearest apple, and keeps out of pockets that are too small for it.
 * It reads a state and prints a move, until the game is over. Anything else that it has to say belongs on stderr. */

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 100, CELLS = SIDE * SIDE };

typedef struct {
    int x, y;
} Cell;

typedef struct {
    int width, height, heading, length, apple_count;
    Cell head, apples[CELLS];
    bool is_snake[SIDE][SIDE];
} State;

static const char *const HEADINGS = "urdl"; /* the first letters of up, right, down and left */
static const Cell STEPS[] = {{0, -1}, {1, 0}, {0, 1}, {-1, 0}};
static const struct {
    const char *name;
    int quarter_turns;
} MOVES[] = {{"straight", 0}, {"left", 3}, {"right", 1}};

static char text[16 * CELLS];

/* What follows a key, in either form of state. */
static const char *value(const char *key) {
    const char *found = strstr(text, key) + strlen(key);
    return found + strspn(found, "\":");
}

static void put(State *state, Cell cell, char letter) {
    if (letter == '*') state->apples[state->apple_count++] = cell;
    if (letter == '@') state->head = cell;
    if (letter == '@' || letter == 'o') {
        state->is_snake[cell.y][cell.x] = true;
        state->length++;
    }
}

/* Reads [[x,y],[x,y],...]. */
static void put_list(State *state, const char *list, char first, char others) {
    for (char letter = first; list[1] == '['; letter = others) {
        char *end;
        int x = (int)strtol(list + 2, &end, 10), y = (int)strtol(end + 1, &end, 10);
        put(state, (Cell){x, y}, letter);
        list = end + 1;
    }
}

static void put_rows(State *state, const char *row) {
    for (int y = 0; y < state->height; y++, row = strchr(row, '\n') + 1)
        for (int x = 0; x < state->width; x++) put(state, (Cell){x, y}, row[x + 1]);
}

/* False once the game is over. */
static bool read_state(State *state) {
    char *line = text;
    do {
        if (!fgets(line, (int)(text + sizeof text - line), stdin)) return false;
    } while (text[0] != '{' && strcmp(line, "STATE_END\n") != 0 && (line += strlen(line)));
    state->width = atoi(value("width"));
    state->height = atoi(value("height"));
    state->heading = (int)(strchr(HEADINGS, *value("dir")) - HEADINGS);
    state->length = state->apple_count = 0;
    memset(state->is_snake, 0, sizeof state->is_snake);
    if (text[0] == '{') {
        put_list(state, value("\"snake\""), '@', 'o');
        put_list(state, value("\"apples\""), '*', '*');
    } else {
        put_rows(state, strchr(text, '|'));
    }
    return *value("outcome") == 'r';
}

static Cell next_to(Cell cell, int heading) {
    return (Cell){cell.x + STEPS[heading % 4].x, cell.y + STEPS[heading % 4].y};
}

/* The tail counts as taken: following it is safe on the stages, but deadly on the tasks. */
static bool is_free(const State *state, Cell cell) {
    bool is_inside = cell.x >= 0 && cell.x < state->width && cell.y >= 0 && cell.y < state->height;
    return is_inside && !state->is_snake[cell.y][cell.x];
}

/* How many free cells can be reached from `start`, counting no further than the snake is long. */
static int room(const State *state, Cell start) {
    static Cell found[CELLS];
    bool is_found[SIDE][SIDE] = {{false}};
    int count = 0;
    found[count++] = start;
    is_found[start.y][start.x] = true;
    for (int done = 0; done < count && count < state->length; done++)
        for (int heading = 0; heading < 4; heading++) {
            Cell cell = next_to(found[done], heading);
            if (is_free(state, cell) && !is_found[cell.y][cell.x]) {
                is_found[cell.y][cell.x] = true;
                found[count++] = cell;
            }
        }
    return count < state->length ? count : state->length;
}

static int distance_to_apple(const State *state, Cell cell) {
    int least = INT_MAX;
    for (int n = 0; n < state->apple_count; n++) {
        int distance = abs(cell.x - state->apples[n].x) + abs(cell.y - state->apples[n].y);
        if (distance < least) least = distance;
    }
    return least;
}

static const char *choose(const State *state) {
    int best = 0, most_room = 0, least_distance = INT_MAX;
    for (int move = 0; move < 3; move++) {
        Cell target = next_to(state->head, state->heading + MOVES[move].quarter_turns);
        if (!is_free(state, target)) continue;
        int found = room(state, target), distance = distance_to_apple(state, target);
        if (found > most_room || (found == most_room && distance < least_distance)) {
            best = move;
            most_room = found;
            least_distance = distance;
        }
    }
    return MOVES[best].name;
}

int main(void) {
    static State state;
    while (read_state(&state)) {
        puts(choose(&state));
        fflush(stdout); /* without it, the game never gets the answer */
    }
    return 0;
}
