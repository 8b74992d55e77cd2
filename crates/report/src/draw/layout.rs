//! Layered drawing, from the top down. Nodes take the even layers. An arrow takes a place of its
//! own in every layer that it crosses, and its label is part of the first, so that no label
//! overlaps anything.

use std::collections::VecDeque;

const GAP: f64 = 18.0;
/// Between layers, where arrows bend.
const LAYER_GAP: f64 = 26.0;
const ORDERING_SWEEPS: usize = 8;
/// Attempts times items.
const ORDERING_EFFORT: usize = 2000;
const PLACING_SWEEPS: usize = 24;

/// How far something reaches to either side of its anchor, and its height.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Extent {
    pub left: f64,
    pub right: f64,
    pub height: f64,
}

/// An anchor, and the top and bottom of its layer.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Place {
    pub x: f64,
    pub top: f64,
    pub bottom: f64,
}

impl Place {
    pub fn y(self) -> f64 {
        (self.top + self.bottom) / 2.0
    }
}

pub(super) struct Layout {
    pub nodes: Vec<Place>,
    /// For each arrow, the places between its ends, from its source on. The label is at the first.
    pub routes: Vec<Vec<Place>>,
    pub width: f64,
    pub height: f64,
}

#[derive(Default)]
struct Item {
    extent: Extent,
    layer: usize,
    /// In the layer above, and in the one below.
    neighbours: [Vec<usize>; 2],
    /// First its rank in the layer, then its coordinate.
    x: f64,
}

/// `arrows` has no loops. The search that orders the nodes starts from `roots`.
pub(super) fn layout(
    nodes: &[Extent],
    arrows: &[(usize, usize, Extent)],
    roots: impl Iterator<Item = usize>,
) -> Layout {
    let mut items: Vec<_> = (ranks(nodes.len(), arrows, roots).into_iter().zip(nodes))
        .map(|(rank, &extent)| Item { extent, layer: 2 * rank, ..Item::default() })
        .collect();
    let routes: Vec<_> = arrows.iter().map(|&arrow| thread(&mut items, arrow)).collect();
    let mut layers = vec![Vec::new(); items.iter().map(|it| it.layer + 1).max().unwrap_or(0)];
    (0..items.len()).for_each(|id| layers[items[id].layer].push(id));
    order(&mut items, &mut layers);
    for sweep in 0..PLACING_SWEEPS {
        for at in 0..layers.len() {
            place(&mut items, &layers[if sweep % 2 == 0 { at } else { layers.len() - 1 - at }]);
        }
    }

    straighten(&mut items, &layers, &routes);

    let left = items.iter().map(|item| item.x - item.extent.left).fold(f64::MAX, f64::min);
    let width = items.iter().map(|item| item.x + item.extent.right - left).fold(0.0, f64::max);
    let (mut places, mut top) = (vec![Place::default(); items.len()], 0.0);
    for layer in &layers {
        let bottom = top + layer.iter().map(|&id| items[id].extent.height).fold(0.0, f64::max);
        layer.iter().for_each(|&id| places[id] = Place { x: items[id].x - left, top, bottom });
        top = bottom + LAYER_GAP;
    }
    let routes = routes.into_iter().map(|route| route.into_iter().map(|id| places[id]).collect());
    let height = (top - LAYER_GAP).max(0.0);
    Layout { routes: routes.collect(), nodes: places[..nodes.len()].to_vec(), width, height }
}

/// Each node is below every neighbour that a breadth-first search finds before it.
fn ranks(
    count: usize,
    arrows: &[(usize, usize, Extent)],
    roots: impl Iterator<Item = usize>,
) -> Vec<usize> {
    let (mut targets, mut sources) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    for &(from, to, _) in arrows {
        targets[from].push(to);
        sources[to].push(from);
    }
    let mut ranks: Vec<Option<usize>> = vec![None; count];
    for root in roots.chain(0..count) {
        let mut waiting = VecDeque::from([root]);
        while let Some(node) = waiting.pop_front() {
            if ranks[node].is_none() {
                let placed = targets[node].iter().chain(&sources[node]).filter_map(|&it| ranks[it]);
                ranks[node] = Some(placed.max().map_or(0, |lowest| lowest + 1));
                waiting.extend(&targets[node]);
            }
        }
    }
    ranks.into_iter().flatten().collect()
}

/// Adds the items that an arrow passes through, and gives them.
fn thread(items: &mut Vec<Item>, (from, to, label): (usize, usize, Extent)) -> Vec<usize> {
    let (first, last) = (items[from].layer, items[to].layer);
    let start = items.len();
    items.extend((1..first.abs_diff(last)).map(|step| Item {
        extent: if step == 1 { label } else { Extent::default() },
        layer: if first < last { first + step } else { first - step },
        ..Item::default()
    }));
    let route: Vec<_> = (start..items.len()).collect();
    let onward = usize::from(first < last);
    for pair in [&[from], &route[..], &[to]].concat().windows(2) {
        items[pair[0]].neighbours[onward].push(pair[1]);
        items[pair[1]].neighbours[1 - onward].push(pair[0]);
    }
    route
}

fn mean<'a>(items: &[Item], ids: impl Iterator<Item = &'a usize>) -> Option<f64> {
    let (sum, count) = ids.fold((0.0, 0.0), |(sum, count), &id| (sum + items[id].x, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// Sorts each layer by where its neighbours are, and keeps the order with the fewest crossings.
fn order(items: &mut [Item], layers: &mut Vec<Vec<usize>>) {
    let number = |items: &mut [Item], layer: &[usize]| {
        layer.iter().enumerate().for_each(|(rank, &id)| items[id].x = rank as f64)
    };
    layers.iter().for_each(|layer| number(items, layer));
    let mut best = (crossings(items, layers), layers.clone());
    let attempts = (ORDERING_EFFORT / items.len().max(1)).clamp(1, 16);
    for sweep in 0..attempts * ORDERING_SWEEPS {
        // Each further attempt starts from another order.
        if sweep > 0 && sweep % ORDERING_SWEEPS == 0 {
            for layer in layers.iter_mut() {
                layer.sort_by_key(|&id| (id + 1) * (sweep + 7) * 7919 % 101);
                number(items, layer);
            }
        }
        let side = sweep % 2;
        for at in 0..layers.len() {
            let at = if side == 0 { at } else { layers.len() - 1 - at };
            let key = |id: usize| mean(items, items[id].neighbours[side].iter());
            let mut keyed: Vec<_> =
                layers[at].iter().map(|&id| (key(id).unwrap_or(items[id].x), id)).collect();
            // Ties go the other way now and then, which gets out of some dead ends.
            if sweep % 4 >= 2 {
                keyed.reverse();
            }
            keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
            layers[at] = keyed.into_iter().map(|(_, id)| id).collect();
            number(items, &layers[at]);
        }
        let count = crossings(items, layers);
        if count < best.0 {
            best = (count, layers.clone());
        }
    }
    *layers = best.1;
    layers.iter().for_each(|layer| number(items, layer));
}

fn crossings(items: &[Item], layers: &[Vec<usize>]) -> usize {
    let mut count = 0;
    for layer in layers {
        let mut seen: Vec<f64> = Vec::new();
        for &id in layer {
            let ends = || items[id].neighbours[1].iter().map(|&below| items[below].x);
            count +=
                ends().map(|x| seen.len() - seen.partition_point(|&it| it <= x)).sum::<usize>();
            ends().for_each(|x| seen.insert(seen.partition_point(|&it| it <= x), x));
        }
    }
    count
}

/// Puts each item as near to its neighbours as the gaps allow, by pooling those that collide.
fn place(items: &mut [Item], layer: &[usize]) {
    let (mut offsets, mut end) = (Vec::new(), 0.0);
    // Each pool has the sum of its members' wishes for where the layer starts, and their number.
    let mut pools: Vec<(f64, usize)> = Vec::new();
    for &id in layer {
        let item = &items[id];
        let offset = end + item.extent.left;
        end = offset + item.extent.right + GAP;
        offsets.push(offset);
        let wish = mean(items, item.neighbours.iter().flatten()).unwrap_or(item.x);
        let mut pool = (wish - offset, 1);
        while let Some(last) = pools.pop_if(|it| it.0 / it.1 as f64 > pool.0 / pool.1 as f64) {
            pool = (pool.0 + last.0, pool.1 + last.1);
        }
        pools.push(pool);
    }
    let starts = pools.iter().flat_map(|&(sum, size)| std::iter::repeat_n(sum / size as f64, size));
    for ((&id, offset), start) in layer.iter().zip(offsets).zip(starts) {
        items[id].x = start + offset;
    }
}

/// Lines up as many of each route's places as their neighbours leave room for.
fn straighten(items: &mut [Item], layers: &[Vec<usize>], routes: &[Vec<usize>]) {
    let mut beside = vec![[None; 2]; items.len()];
    for pair in layers.iter().flat_map(|layer| layer.windows(2)) {
        (beside[pair[0]][1], beside[pair[1]][0]) = (Some(pair[1]), Some(pair[0]));
    }
    for route in routes.iter().cycle().take(4 * routes.len()) {
        let mut rest = &route[..];
        while !rest.is_empty() {
            let (mut least, mut most, mut count) = (f64::MIN, f64::MAX, 0);
            for &id in rest {
                let ([left, right], own) =
                    (beside[id].map(|it| it.map(|it| &items[it])), items[id].extent);
                let from =
                    left.map_or(least, |it| least.max(it.x + it.extent.right + GAP + own.left));
                let to = right.map_or(most, |it| most.min(it.x - it.extent.left - GAP - own.right));
                if from > to && count > 0 {
                    break;
                }
                (least, most, count) = (from, to, count + 1);
            }
            let x = mean(items, rest[..count].iter()).unwrap_or(least).max(least).min(most);
            rest[..count].iter().for_each(|&id| items[id].x = x);
            rest = &rest[count..];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_overlaps() {
        let mut seed = 1u64;
        let mut below = |limit: usize| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (seed >> 33) as usize % limit
        };
        for _ in 0..100 {
            let count = 2 + below(10);
            let extents: Vec<_> = (0..count + 20)
                .map(|_| [below(40), below(200), below(60)].map(|size| 1.0 + size as f64))
                .map(|[left, right, height]| Extent { left, right, height })
                .collect();
            let (nodes, labels) = extents.split_at(count);
            let ends = labels[..below(20)].iter().map(|&it| (below(count), below(count), it));
            let arrows: Vec<_> = ends.filter(|(from, to, _)| from != to).collect();
            let layout = layout(nodes, &arrows, 0..1);

            let labelled = layout.routes.iter().zip(&arrows).map(|(route, it)| (&route[0], &it.2));
            let boxes: Vec<_> = layout.nodes.iter().zip(nodes).chain(labelled).collect();
            for (at, (a, own)) in boxes.iter().enumerate() {
                assert!(a.x - own.left > -1e-6 && a.x + own.right < layout.width + 1e-6);
                assert!(own.height <= a.bottom - a.top && a.bottom <= layout.height);
                for (b, other) in &boxes[..at] {
                    let is_beside =
                        a.x + own.right < b.x - other.left || b.x + other.right < a.x - own.left;
                    assert!(is_beside || a.bottom < b.top || b.bottom < a.top);
                }
            }
        }
    }
}
