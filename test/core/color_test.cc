// Graph colouring.
#include "support/fixture.h"
#include "support/operations.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace ms_test {
namespace {

using Coloring = Handle<ms_coloring, ms_coloring_destroy>;
using Colors = std::vector<int32_t>;

struct Graph {
    int64_t vertices = 0;
    Indices from, to; // the stored entries, with no repeats

    void point(int64_t a, int64_t b) { from.push_back(a), to.push_back(b); }
    void join(int64_t a, int64_t b) { point(a, b), point(b, a); }
};

Graph isolated(int64_t vertices) {
    return {vertices, {}, {}};
}

Graph path(int64_t vertices) {
    Graph graph = isolated(vertices);
    for (int64_t k = 1; k < vertices; k++)
        graph.join(k - 1, k);
    return graph;
}

Graph star(int64_t leaves, int64_t hub) {
    Graph graph = isolated(leaves + 1);
    for (int64_t k = 0; k <= leaves; k++)
        if (k != hub)
            graph.join(hub, k);
    return graph;
}

Graph clique(int64_t vertices) {
    Graph graph = isolated(vertices);
    for (int64_t a = 0; a < vertices; a++)
        for (int64_t b = 0; b < a; b++)
            graph.join(a, b);
    return graph;
}

// Its ends are drawn as floor(vertices * u^skew), so it has loops too.
Graph drawn(Random &random, int64_t vertices, int64_t draws, double skew, double mirrored) {
    std::set<std::pair<int64_t, int64_t>> entries;
    const auto draw = [&] { return int64_t(double(vertices) * std::pow(random.unit(), skew)); };
    for (int64_t k = 0; k < draws; k++) {
        const int64_t a = draw(), b = draw();
        entries.emplace(a, b);
        if (random.chance(mirrored))
            entries.emplace(b, a);
    }
    Graph graph = isolated(vertices);
    for (const auto &[a, b] : entries)
        graph.point(a, b);
    return graph;
}

Graph graph_of(const Grid &grid) {
    Graph graph = isolated(grid.rows);
    for (int64_t a = 0; a < grid.rows; a++)
        for (int64_t b = 0; b < grid.cols; b++)
            if (grid.has(a, b))
                graph.point(a, b);
    return graph;
}

// Every value is a stored zero.
Matrix matrix_of(Harness &harness, const Graph &graph) {
    const Bytes values(graph.from.size());
    const ms_coo coo{graph.vertices, graph.vertices,    count_of(values), MS_U8,        MS_I64,
                     MS_I64,         graph.from.data(), graph.to.data(),  values.data()};
    Matrix matrix;
    call(ms_matrix_from_coo, harness.context(), &coo, matrix.out()).ok();
    return matrix;
}

// The oracle of the default algorithm.
Colors greedy(const Graph &graph) {
    std::vector<std::set<int64_t>> neighbors(graph.vertices);
    for (size_t k = 0; k < graph.from.size(); k++) {
        neighbors[graph.from[k]].insert(graph.to[k]);
        neighbors[graph.to[k]].insert(graph.from[k]);
    }
    std::vector<std::tuple<int64_t, uint32_t, int64_t>> order;
    for (int64_t vertex = 0; vertex < graph.vertices; vertex++) {
        uint32_t reversed = 0;
        for (int bit = 0; bit < 32; bit++)
            reversed = reversed << 1 | (vertex >> bit & 1);
        order.emplace_back(-count_of(neighbors[vertex]), reversed, vertex);
    }
    std::sort(order.begin(), order.end());
    Colors colors(graph.vertices, -1);
    for (const auto &[degree, reversed, vertex] : order) {
        std::set<int32_t> taken;
        for (const int64_t neighbor : neighbors[vertex])
            taken.insert(colors[neighbor]);
        for (colors[vertex] = 0; taken.count(colors[vertex]) > 0;)
            colors[vertex]++;
    }
    return colors;
}

int64_t conflicts_in(const Graph &graph, const Colors &colors) {
    int64_t conflicts = 0;
    for (size_t k = 0; k < graph.from.size(); k++)
        conflicts += graph.from[k] != graph.to[k] && colors[graph.from[k]] == colors[graph.to[k]];
    return conflicts;
}

ms_color_options way(ms_color_algorithm algorithm, ms_color_conflicts conflicts) {
    return {sizeof(ms_color_options), algorithm, conflicts};
}

std::vector<ms_color_options> all_ways() {
    std::vector<ms_color_options> ways{way(MS_COLOR_AUTO, MS_CONFLICTS_DEFAULT)};
    for (const auto algorithm : {MS_COLOR_VERTEX, MS_COLOR_EDGE})
        for (const auto carry : {MS_CONFLICTS_RESCAN, MS_CONFLICTS_ATOMIC, MS_CONFLICTS_PREFIX_SUM})
            ways.push_back(way(algorithm, carry));
    return ways;
}

ms_coloring_info info_of(const ms_coloring *coloring) {
    auto info = sized<ms_coloring_info>();
    call(ms_coloring_describe, coloring, &info).ok();
    return info;
}

// The colouring is proper, uses every colour, and groups the rows by them. Returns the colours.
Colors check_coloring(const Graph &graph, const ms_coloring *coloring) {
    const ms_coloring_info info = info_of(coloring);
    Colors colors(graph.vertices), rows(graph.vertices), sorted(graph.vertices);
    call(ms_coloring_download, coloring, colors.data(), rows.data()).ok();
    EXPECT_EQ(conflicts_in(graph, colors), 0);
    EXPECT_EQ(info.rounds > 0, graph.vertices > 0);

    std::iota(sorted.begin(), sorted.end(), 0);
    std::stable_sort(sorted.begin(), sorted.end(),
                     [&](int32_t a, int32_t b) { return colors[a] < colors[b]; });
    EXPECT_TRUE(rows == sorted);
    int64_t total = 0;
    for (int32_t color = 0; color < info.color_count; color++) {
        const int64_t count = std::count(colors.begin(), colors.end(), color);
        EXPECT_GT(count, 0) << "colour " << color;
        EXPECT_EQ(info.offsets[color], total);
        total += count;
    }
    EXPECT_EQ(total, graph.vertices);
    EXPECT_EQ(info.offsets[info.color_count], total);
    return colors;
}

// Every way gives a proper colouring with `fewest` to `most` colours, and the default is greedy's.
void check_all_ways(ms_matrix *matrix, const Graph &graph, int64_t fewest = 0,
                    int64_t most = INT64_MAX) {
    for (const ms_color_options &options : all_ways()) {
        SCOPED_TRACE(text("algorithm ", options.algorithm, ", conflicts ", options.conflicts));
        Coloring coloring;
        call(ms_matrix_color, matrix, &options, coloring.out()).ok();
        const Colors colors = check_coloring(graph, coloring);
        EXPECT_GE(info_of(coloring).color_count, fewest);
        EXPECT_LE(info_of(coloring).color_count, most);
        if (options.algorithm == MS_COLOR_AUTO) {
            EXPECT_TRUE(colors == greedy(graph));
        }
    }
}

class Colorings : public BackendTest {
protected:
    void check(const Graph &graph, int64_t fewest = 0, int64_t most = INT64_MAX) {
        SCOPED_TRACE(text(graph.vertices, " vertices and ", graph.from.size(), " entries"));
        check_all_ways(matrix_of(*this, graph), graph, fewest, most);
    }
};
ON_EVERY_BACKEND(Colorings);

TEST_P(Colorings, OfGraphsWithoutEdges) {
    check(isolated(0), 0, 0);
    check(isolated(1), 1, 1);
    check(isolated(3000), 1, 1);
    Graph loops = isolated(70);
    for (int64_t k = 0; k < loops.vertices; k++)
        loops.point(k, k);
    check(loops, 1, 1);
}

TEST_P(Colorings, OfAnEdgeAmongIsolatedVertices) {
    for (const bool mirrored : {false, true}) {
        Graph graph = isolated(scaled(70'000, 5000));
        mirrored ? graph.join(4999, 2) : graph.point(4999, 2);
        check(graph, 2, 2);
    }
}

TEST_P(Colorings, OfRowsBetweenRunsOfEmptyOnes) {
    for_each_seed(12, [&](Random &random) {
        const Graph dense = drawn(random, 200, 600, 2, random.one_of({0, 1}));
        Indices places{random.below(70)};
        while (count_of(places) <= dense.vertices)
            places.push_back(places.back() + random.one_of({1, 1, 1, 2, 31, 32, 33, 64, 200}));
        Graph graph = isolated(places.back());
        for (size_t k = 0; k < dense.from.size(); k++)
            graph.point(places[dense.from[k]], places[dense.to[k]]);
        check(graph);
    });
}

TEST_P(Colorings, OfPaths) {
    for (const int64_t vertices : {int64_t{2}, int64_t{33}, scaled(80'000, 3000)})
        check(path(vertices), 2, 3);
}

// Each size sits beside one at which a row goes to a larger crew.
TEST_P(Colorings, OfStars) {
    for (const int64_t leaves : {4, 5, 32, 33, 128, 129, 255, 256, 257})
        check(star(leaves, leaves / 2), 2, 2);
}

TEST_P(Colorings, OfAHubWithAHundredThousandNeighbours) {
    const int64_t leaves = scaled(100'000, 3000);
    check(star(leaves, leaves), 2, 2);
    Graph inward = isolated(leaves + 1);
    for (int64_t k = 1; k <= leaves; k++)
        inward.point(k, 0);
    check(inward, 2, 2);
}

TEST_P(Colorings, OfCliques) {
    for (const int64_t vertices : {32, 33, 64, 65, 129, 256})
        if (vertices <= scaled(256, 129))
            check(clique(vertices), vertices, vertices);
}

// Its in-degrees equal its out-degrees, and its columns sum to the same as its rows.
TEST_P(Colorings, OfADirectedCycle) {
    Graph cycle = isolated(1001);
    for (int64_t k = 0; k < cycle.vertices; k++)
        cycle.point(k, (k + 1) % cycle.vertices);
    check(cycle, 3, 3);
}

TEST_P(Colorings, OfRandomGraphs) {
    for_each_seed(24, [&](Random &random) {
        restart(0, random.one_of({0, 0, 16}) * KiB);
        check(drawn(random, random.size(scaled(80'000, 3000)), random.size(scaled(60'000, 8000)),
                    random.one_of({1, 3, 6}), random.one_of({0.0, 0.9, 1.0, 1.0})));
    });
}

TEST_P(Colorings, OfAGraphLargeEnoughForEveryThread) {
    Random random(1);
    check(drawn(random, scaled(70'000, 2000), scaled(200'000, 20'000), 4, 1));
}

TEST_P(Colorings, OfMatricesInEveryForm) {
    for_each_seed(36, [&](Random &random) {
        const int64_t size = random.size(90);
        const Grid grid = uneven_grid(random, size, size, random.one_of(all_dtypes));
        restart(0, random.one_of({0, 1}) * KiB);
        const Subject subject = make(*this, grid, random.one_of(all_forms));
        SCOPED_TRACE(subject.name());
        check_all_ways(subject, graph_of(subject.grid));
        check_holds(subject, subject.grid);
    });
}

TEST_P(Colorings, NameRowsThatSliceToADiagonal) {
    Random random(2);
    const Subject subject = make(*this, uniform_grid(random, 80, 80, MS_F32, 0.1), Form::csr);
    Coloring coloring;
    call(ms_matrix_color, subject, nullptr, coloring.out()).ok();
    const Colors colors = check_coloring(graph_of(subject.grid), coloring);
    const int64_t count = info_of(coloring).color_count;
    ms_vector list{};
    for (int64_t color = 0; color < count; color++) {
        Indices rows;
        for (int64_t row = 0; row < 80; row++)
            if (colors[row] == color)
                rows.push_back(row);
        call(ms_coloring_rows, coloring, color, &list).ok();
        const ms_selection selection{ms_select_list(list), ms_select_list(list)};
        Matrix block;
        call(ms_matrix_slice, subject, &selection, nullptr, block.out()).ok();
        check_same(download(block), take(subject.grid, rows, rows));
    }
    call(ms_coloring_rows, coloring, count, &list).fails(MS_ERROR_INDEX, {"colours"});
}

TEST_P(Colorings, AreVerifiedByCountingConflicts) {
    for_each_seed(24, [&](Random &random) {
        const Graph graph = drawn(random, random.size(5000), random.size(20'000), 3, 0.5);
        const Matrix matrix = matrix_of(*this, graph);
        Indices given(graph.vertices);
        for (int64_t &color : given)
            color = random.between(-1, 3);
        const Buffer buffer = index_buffer(device(), random.location(), given, MS_I32);
        int64_t conflicts = -1;
        call(ms_matrix_count_conflicts, matrix, ptr(buffer.vector()), &conflicts).ok();
        EXPECT_EQ(conflicts, conflicts_in(graph, Colors(given.begin(), given.end())));
    });
}

TEST_P(Colorings, RefuseWhatIsNoGraph) {
    const Subject oblong = make(*this, example(), Form::csr);
    const Matrix square = matrix_of(*this, path(4));
    Coloring coloring;
    call(ms_matrix_color, oblong, nullptr, coloring.out())
        .fails(MS_ERROR_SHAPE, {"square", "4 x 5"});
    call(ms_matrix_color, square, ptr(way(ms_color_algorithm(3), {})), coloring.out())
        .fails(MS_ERROR_ARGUMENT, {"algorithm"});
    int32_t colors[4] = {};
    int64_t conflicts = 0;
    call(ms_matrix_count_conflicts, square, ptr(ms_vector{colors, 3, MS_I32, MS_HOST}), &conflicts)
        .fails(MS_ERROR_SHAPE, {"3 colours", "4 rows"});
    call(ms_matrix_count_conflicts, square, ptr(ms_vector{colors, 4, MS_F32, MS_HOST}), &conflicts)
        .fails(MS_ERROR_TYPE, {"i32"});
}

class ColoringMemory : public Colorings {
protected:
    // All that was ever allocated, since a peak could hide behind that of a later step.
    int64_t bytes_taken(const Graph &graph, const ms_color_options &options) {
        restart(0, 0);
        Coloring coloring;
        call(ms_matrix_color, matrix_of(*this, graph), &options, coloring.out()).ok();
        EXPECT_EQ(info_of(coloring).rounds, 1);
        return counter(context(), MS_COUNTER_ALLOCATIONS).bytes +
               counter(context(), MS_COUNTER_REUSES).bytes;
    }
};
ON_DEVICES(ColoringMemory);

// These graphs take one round, whose list has 4 bytes an item. So would an array of positions.
TEST_P(ColoringMemory, OfThePrefixSumHoldsNoArrayOfPositions) {
    const int64_t items = 1 << 16;
    Graph pairs = isolated(2 * items);
    for (int64_t k = 0; k < items; k++)
        pairs.join(2 * k, 2 * k + 1);
    for (const auto &[algorithm, graph] :
         {std::pair{MS_COLOR_VERTEX, isolated(items)}, std::pair{MS_COLOR_EDGE, pairs}}) {
        const int64_t rescan = bytes_taken(graph, way(algorithm, MS_CONFLICTS_RESCAN));
        const int64_t atomic = bytes_taken(graph, way(algorithm, MS_CONFLICTS_ATOMIC));
        const int64_t scan = bytes_taken(graph, way(algorithm, MS_CONFLICTS_PREFIX_SUM));
        EXPECT_EQ(atomic - rescan, 4 * items);
        EXPECT_GE(scan - atomic, 0);
        EXPECT_LE(scan - atomic, items / 4);
    }
}

TEST_P(ColoringMemory, NeedsNoRoomForTheValues) {
    restart(400 * KiB, 16 * KiB);
    const Grid grid = filled(250, 250, MS_F64, 1);
    const Subject subject = make(*this, grid, Form::csr);
    ASSERT_GT(describe(subject).bytes, 400 * KiB);
    Coloring coloring;
    call(ms_matrix_color, subject, nullptr, coloring.out()).ok();
    EXPECT_EQ(check_coloring(graph_of(grid), coloring), greedy(graph_of(grid)));
}

TEST_P(ColoringMemory, PastTheBudgetIsRefused) {
    restart(64 * KiB, 0);
    const Matrix large = matrix_of(*this, clique(200));
    for (const ms_color_options &options : all_ways()) {
        Coloring coloring;
        call(ms_matrix_color, large, &options, coloring.out())
            .fails(MS_ERROR_MEMORY, {"graph", "budget is 64"});
    }
    check(clique(20), 20, 20);
}

using ColoringFailures = Colorings;
ON_BACKENDS(ColoringFailures, Backend::simulated);

TEST_P(ColoringFailures, OfTheNthAllocationOrCopyLeakNothing) {
    Random random(4);
    const Graph graph = drawn(random, 300, 900, 2, 0.5);
    int64_t refusals = 0;
    for (const ms_color_options &options : all_ways())
        for (const auto countdown :
             {&InjectedFaults::failing_allocation, &InjectedFaults::failing_copy})
            for (int64_t n = 1, injected = 1; injected; n++) {
                restart(0, 2 * KiB);
                const Matrix matrix = matrix_of(*this, graph);
                Coloring coloring;
                device().faults().*countdown = n;
                refusals += call(ms_matrix_color, matrix, &options, coloring.out()).status != MS_OK;
                injected = std::exchange(device().faults(), {}).injected;
                if (!coloring)
                    call(ms_matrix_color, matrix, &options, coloring.out()).ok();
                check_coloring(graph, coloring);
            }
    EXPECT_GT(refusals, 0);
}

} // namespace
} // namespace ms_test
