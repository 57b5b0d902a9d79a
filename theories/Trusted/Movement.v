(** * Buffers that a kernel never reads, or never writes
    Trusted: a report's claims about data movement mean what this file says. A stray access is a
    fault and no access, so cuq makes these claims only of a kernel that has no fault. *)
From Coq Require Import ZArith List.
From Cuq Require Export Consistency.

(** Under any launch that the contract allows, no thread reads from an allocation in [unread] or
    writes to one in [unwritten]. *)
Definition leaves_alone (k : kernel) (c : contract) (unread unwritten : list Z) : Prop :=
  forall L G i t a, allowed c L -> consistent k c L G -> occurs G i t (Accesses a) ->
  (In (target a) unread -> loaded a = None) /\ (In (target a) unwritten -> stored a = None).
