//! A graph in Graphviz's language.

use super::graph::{Content, Graphs};
use super::operation::Operation;
use crate::error::Result;
use crate::id::GraphId;

impl Graphs {
    pub fn to_dot(&self, graph: GraphId) -> Result<String> {
        let mut dot = String::from("digraph {\n");
        self.draw(graph, &mut dot)?;
        Ok(dot + "}\n")
    }

    fn draw(&self, graph: GraphId, dot: &mut String) -> Result {
        for node in self.nodes(graph)? {
            let content = &self.nodes[node].content;
            *dot += &format!("    {} [label={:?}];\n", node.0, label(content));
            for &inner in content.inner_graphs() {
                *dot +=
                    &format!("    subgraph cluster_{} {{\n    label=\"in {}\";\n", inner.0, node.0);
                self.draw(inner, dot)?;
                *dot += "    }\n";
            }
        }
        for (from, to) in self.edges(graph)? {
            *dot += &format!("    {} -> {};\n", from.0, to.0);
        }
        Ok(())
    }
}

fn label(content: &Content) -> String {
    let label = match content {
        Content::Operation(Operation::Kernel(launch)) => launch.kernel.name(),
        Content::Operation(Operation::Routine(routine)) => routine.name(),
        Content::Operation(Operation::Copy(copy)) => {
            return format!("memcpy from {:?} to {:?}", copy.from.place(), copy.to.place());
        }
        Content::Operation(Operation::Fill(_)) => "memset",
        Content::Operation(Operation::Host(_)) => "host function",
        Content::Operation(Operation::Empty) => "empty",
        Content::Operation(Operation::RecordEvent(_)) => "record event",
        Content::Operation(Operation::WaitEvent(_)) => "wait for event",
        Content::Operation(Operation::Allocate(..)) => "allocate",
        Content::Operation(Operation::Free(_)) => "free",
        Content::Child(_) => "child graph",
        Content::Conditional { .. } => "conditional",
    };
    label.into()
}
