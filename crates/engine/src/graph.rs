//! Directed graphs, given as the successors of each node.

/// For each node, the number of its strongly connected component (Kosaraju's two searches).
pub(crate) fn components(successors: &[Vec<usize>]) -> Vec<usize> {
    let (mut finished, mut is_seen) = (Vec::new(), vec![false; successors.len()]);
    let mut predecessors = vec![Vec::new(); successors.len()];
    for (root, own) in successors.iter().enumerate() {
        own.iter().for_each(|&next| predecessors[next].push(root));
        let is_new = !std::mem::replace(&mut is_seen[root], true);
        let mut path: Vec<_> = is_new.then(|| (root, own.iter())).into_iter().collect();
        while let Some((node, rest)) = path.last_mut() {
            match rest.find(|&&next| !std::mem::replace(&mut is_seen[next], true)) {
                Some(&next) => path.push((next, successors[next].iter())),
                None => {
                    finished.push(*node);
                    path.pop();
                }
            }
        }
    }
    let mut component = vec![usize::MAX; successors.len()];
    for root in finished.into_iter().rev() {
        let mut waiting = vec![root];
        while let Some(node) = waiting.pop() {
            if component[node] == usize::MAX {
                component[node] = root;
                waiting.extend(&predecessors[node]);
            }
        }
    }
    component
}
