(** * Launch sites
    Trusted. A visit is one way in which the host comes to a launch. Its facts hold of the host's
    numbers when it does, and its demands are the kernel's contract with those numbers as the inputs. *)
From Coq Require Import List.
From Cuq Require Export Term.

Record visit : Set := Visit { facts : list term; demands : list term }.

Definition meets (v : visit) : Prop :=
  forall (L : launch) (vars : valuation), Forall (holds L vars) (facts v) -> Forall (holds L vars) (demands v).
