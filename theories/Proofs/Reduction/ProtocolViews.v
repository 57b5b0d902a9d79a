(** * What summaries tell a protocol
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Vocabulary.
From Cuq Require Monitor Unsigned Leaders.
Import ListNotations.

Section ProtocolViews.
Context {run : clean_run} {covered : covered_run}.
Hypothesis lawful : lawful_below k c o L G horizon.
Context {number : nat} {P : protocol}.
Hypothesis listed : nth_error (protocols o) number = Some P.

Definition watched : Tracking.lawful_run := Tracking.Build_lawful_run run o number P horizon (le_n _) listed lawful.
Local Existing Instance watched.

Lemma protocol_view_right {E : valuation} {s : summary} {p : Z} {i : nat} {t : thread} {l : label} :
  shows E s p i t l -> forall x at_x, offset x = eval L E at_x ->
  forall var e, protocol_view number P s (target x) at_x var = Some e -> eval L E e = Tracking.glimpsed i t x var.
Proof.
  intros shown x at_x its_offset. destruct (Tracking.any_peer p t i) as [round notes].
  apply (Unsigned.arrange_related (fun known actual => forall e, known = Some e -> eval L E e = actual)).
  - intros var position e [= <-]. injection (shown_position shown) as x1 x2 x3 x4 x5 x6.
    assert (var = 1 \/ var = 2 \/ var = 3 \/ var = 4 \/ var = 5 \/ var = 6)%positive as cases by lia.
    now repeat destruct cases as [->|cases]; subst.
  - intros [] e; try now intros [= <-]. cbn [Sensing.in_round]. rewrite <- round. apply (shown_ghost shown).
  - intros note e. rewrite <- notes. apply (shown_ghost shown).
Qed.

Lemma leaders_hold : Forall (valid L) (leader_goals c o summaries) -> Leaders.leaders_acquire.
Proof.
  intros proved i t m value early arrives whole. destruct (take_sample 0 0 t arrives I early) as (s & env & sampled).
  pose proof (first_shows sampled env env) as shown.
  apply (fun all => Forall_flat_map_in all (in_copies sampled _)) in proved.
  pose proof (shown_deed shown) as does. unfold leader_failures in proved.
  destruct (deed_of (renamed first_copy s)) as [|name kind mask terms|]; try easy.
  destruct does as [-> _], mask; [discriminate|].
  rewrite Forall_map, Forall_forall in proved.
  specialize (proved (number, P) (proj2 (Unsigned.in_numbered _ _ _) listed)).
  intros missed. apply (never_unlinked shown shown _ proved). constructor; [|constructor].
  destruct instantiate as [condition|] eqn:known; [|apply holds_one]. apply holds_Not. intros []. rewrite <- missed.
  exact (Unsigned.eval_instantiate is_allowed _ _ _ _
          (protocol_view_right shown Leaders.no_access zero eq_refl) _ known).
Qed.
End ProtocolViews.
