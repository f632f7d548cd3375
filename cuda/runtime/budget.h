/* How much of a card's memory a session may use, and how much it has used. */
#pragma once

#include <cstdint>

namespace mbopt {

class Budget {
public:
    /* The least of `cap`, unless that is MBOPT_AUTO, and an equal share of what is free on the
     * current card. */
    Budget(int64_t cap, int sharers);
    Budget(const Budget &) = delete;

    /* These are for planning. */
    int64_t total() const
    {
        return planned;
    }

    int64_t left() const
    {
        return planned > used ? planned - used : 0;
    }

    /* Fails if that would pass the cap. Short of a cap, the card itself is the judge. */
    void charge(int64_t bytes, const char *what);
    void refund(int64_t bytes)
    {
        used -= bytes;
    }

    /* While one lives, this thread's device buffers are charged to the budget. */
    class Scope {
    public:
        explicit Scope(Budget &budget) : outer(current)
        {
            current = &budget;
        }
        Scope(const Scope &) = delete;
        ~Scope()
        {
            current = outer;
        }

    private:
        Budget *const outer;
    };

    static inline thread_local Budget *current = nullptr;

private:
    const int64_t cap, planned;
    int64_t used = 0;
};

} // namespace mbopt
